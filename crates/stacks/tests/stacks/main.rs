//! Stacks that are taken at known lines, and what they resolve to.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod builds;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod unwinding;

use std::hint::black_box;
use std::sync::Arc;

use regionscope_report::internal::Frame;
use regionscope_stacks::{MAX_DEPTH, Resolver, capture, prepare};

struct Resolved {
    stacks: Vec<Vec<Arc<Frame>>>,
    notice: Option<String>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only `builds` reads it"))]
    memory: u64,
}

fn resolve_with(resolver: &Resolver, stacks: &[&[usize]]) -> Resolved {
    let found = resolver.resolve(stacks);
    let stacks = found.stacks.iter().map(|stack| stack.frames().cloned().collect()).collect();
    Resolved { stacks, notice: found.notice, memory: found.memory }
}

fn resolve(stacks: &[&[usize]]) -> Resolved {
    resolve_with(&Resolver::default(), stacks)
}

#[inline(never)]
fn stack() -> Vec<usize> {
    capture(&mut [0; MAX_DEPTH]).to_vec()
}

/// Runs `work` under this many more frames.
#[inline(never)]
fn nested<R>(depth: usize, work: &dyn Fn() -> R) -> R {
    black_box(if depth == 0 { work() } else { nested(depth - 1, work) })
}

#[test]
fn a_stack_has_only_the_programs_frames_with_paths_from_the_workspace() {
    prepare();
    let take = || [()].iter().map(|()| (stack(), line!())).next().unwrap();
    let (stack, line) = std::thread::spawn(take).join().unwrap();
    let frames = resolve(&[&stack]).stacks.remove(0);
    let found = frames.iter().map(|it| (it.file.as_deref(), it.line, it.package.as_deref()));
    let here = (Some("crates/stacks/tests/stacks/main.rs"), Some(line), None);
    assert_eq!(Vec::from_iter(found.skip(1)), [here, here]);
    let name = "stacks::a_stack_has_only_the_programs_frames_with_paths_from_the_workspace";
    assert!(name.ends_with(&frames[1].function), "{frames:?}");
}

#[test]
fn a_dependencys_frames_stay_and_name_their_package() {
    prepare();
    let mut stacks = Vec::new();
    drop(scopeguard::guard((), |()| stacks.push(stack())));
    let frames = resolve(&[&stacks[0]]).stacks.remove(0);
    let frame = frames.iter().find(|frame| frame.package.is_some()).unwrap();
    assert_eq!(frame.package.as_deref(), Some("scopeguard"));
    assert!(frame.file.as_ref().unwrap().starts_with("scopeguard-1."), "{frame:?}");
}

#[test]
fn a_deep_stack_keeps_both_ends_and_marks_the_cut() {
    prepare();
    let outline = |depth| {
        let stack = std::thread::spawn(move || phase(depth)).join().unwrap();
        let frames = resolve(&[&stack]).stacks.remove(0);
        let mut names =
            Vec::from_iter(frames.iter().filter_map(|it| it.function.rsplit(':').next()));
        names.retain(|name| !name.starts_with("a_deep") && !name.starts_with('{'));
        names.dedup();
        names.join(" ")
    };
    #[inline(never)]
    fn phase(depth: usize) -> Vec<usize> {
        black_box(nested(depth, &stack))
    }
    assert_eq!(outline(40), "stack nested phase");
    assert_eq!(outline(200), "stack nested <calls left out> nested phase");
    assert_eq!(outline(2000), "stack nested <calls left out>");
}

#[test]
fn a_resolver_gives_the_frames_that_it_has_found_before() {
    prepare();
    let (resolver, stacks) = (Resolver::default(), [stack(), nested(1, &stack)]);
    let first = resolve_with(&resolver, &[&stacks[0]]).stacks;
    let second = resolve_with(&resolver, &[&stacks[0], &stacks[1]]).stacks;
    assert_eq!(second, resolve(&[&stacks[0], &stacks[1]]).stacks);
    assert!(Arc::ptr_eq(&first[0][0], &second[1][0]));
}

#[test]
fn addresses_that_are_not_code_give_no_frames() {
    prepare();
    let resolved = resolve(&[&[], &[1, 4096, usize::MAX - 1]]);
    assert_eq!((resolved.stacks, resolved.notice), (vec![vec![], vec![]], None));
}
