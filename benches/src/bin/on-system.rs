//! Takes one sample on the system allocator.

fn main() -> anyhow::Result<()> {
    benches::main()
}
