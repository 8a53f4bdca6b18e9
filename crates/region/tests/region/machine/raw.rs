//! Raw layouts, and the `Allocator` trait.

use std::alloc::Layout;
use std::ptr::NonNull;

use regionscope_region::Region;
use regionscope_region::allocator_api2::alloc::{AllocError, Allocator};

use super::Machine;
use super::member::{Block, Handle, WORD};
use super::typed::attempt;

/// Inside `catch_limit` an allocator unwinds, and never returns an error.
fn start(block: Result<NonNull<[u8]>, AllocError>, layout: Layout) -> NonNull<u8> {
    let block = block.expect("the refusal did not unwind");
    assert!(block.len() >= layout.size());
    block.cast()
}

impl Machine<'_> {
    /// Any of the allocators of one region, which may all be used on each other's blocks.
    fn allocator<'h>(&mut self, handle: &'h Handle) -> Box<dyn Allocator + 'h> {
        match (self.input.below(4), handle) {
            (0, _) => Box::new(handle.region().named("first label")),
            (1, _) => Box::new(handle.region().named("second label")),
            (2, Handle::Child(child, _)) => Box::new(child),
            _ => Box::<&Region>::new(handle.region()),
        }
    }

    /// Checks the bytes that `block` should already have, and writes the rest.
    fn complete(&mut self, mut block: Block) -> Block {
        block.check();
        let noise = self.input.noise(block.layout.size());
        for start in [block.ours, block.theirs] {
            // SAFETY: both are live blocks of this size.
            unsafe { start.as_ptr().copy_from(noise.as_ptr(), noise.len()) };
        }
        block.contents = noise.to_vec();
        block
    }

    pub(super) fn allocate_raw(&mut self) {
        let ((handle, bump), form, layout) = (self.arenas(), self.input.below(5), self.layout());
        let (region, allocator) = (handle.region(), self.allocator(&handle));
        let ours = attempt(region, || match form {
            0 => Ok(region.alloc_layout(layout)),
            1 => region.try_alloc_layout(layout),
            2 => Ok(region.named("first label").alloc_layout(layout)),
            3 => Ok(start(allocator.allocate(layout), layout)),
            _ => Ok(start(allocator.allocate_zeroed(layout), layout)),
        });
        let theirs = start((&*bump).allocate_zeroed(layout), layout);
        let contents = vec![0; if form == 4 { layout.size() } else { 0 }];
        let outcome = ours.map(|ours| self.complete(Block { ours, theirs, layout, contents }));
        self.enter_one(layout, outcome);
    }

    /// Takes a block out of the model: often the newest, which can change in place.
    fn take_block(&mut self) -> Option<Block> {
        let newest = self.member().blocks.len().checked_sub(1)?;
        let index = if self.input.one_in(2) { self.input.below(newest + 1) } else { newest };
        let block = self.member().blocks.remove(index);
        block.check();
        self.member().live -= block.layout.size().next_multiple_of(WORD);
        Some(block)
    }

    pub(super) fn free(&mut self) {
        let Some(block) = self.take_block() else { return };
        let (handle, bump) = self.arenas();
        // SAFETY: the blocks are live, have this layout, and have left the model.
        unsafe {
            self.allocator(&handle).deallocate(block.ours, block.layout);
            (&*bump).deallocate(block.theirs, block.layout);
        }
    }

    pub(super) fn resize(&mut self) {
        let Some(mut block) = self.take_block() else { return };
        let (old, any) = (block.layout, self.layout());
        let size = match self.input.below(3) {
            0 => any.size(),
            1 => (old.size() + self.input.below(32)).saturating_sub(16),
            _ => old.size() + any.size(),
        };
        let align = if self.input.one_in(3) { any.align() } else { old.align() };
        let new = Layout::from_size_align(size.min(super::input::LARGEST), align).unwrap();
        let (shrinks, zeroed) = (self.input.one_in(2), self.input.one_in(2));
        let resize = |allocator: &dyn Allocator, block| {
            // SAFETY: the block is live and has the old layout, and the sizes are in order.
            let resized = unsafe {
                if new.size() < old.size() + usize::from(shrinks) {
                    allocator.shrink(block, old, new)
                } else if zeroed {
                    allocator.grow_zeroed(block, old, new)
                } else {
                    allocator.grow(block, old, new)
                }
            };
            start(resized, new)
        };
        let (handle, bump) = self.arenas();
        let allocator = self.allocator(&handle);
        match handle.region().catch_limit(|| resize(&*allocator, block.ours)) {
            Ok(ours) => {
                self.member().allow_padding(new.align());
                let (theirs, mut contents) = (resize(&&*bump, block.theirs), block.contents);
                contents.resize(if zeroed { new.size() } else { new.size().min(old.size()) }, 0);
                block = self.complete(Block { ours, theirs, layout: new, contents });
            }
            Err(error) => {
                self.check_refusal(error);
                self.check_unchanged();
            }
        }
        self.enter(Ok(block));
    }
}
