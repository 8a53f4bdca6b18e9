//! The system's allocator alone.

fn main() {
    compilers::churn::run(|work| work());
}
