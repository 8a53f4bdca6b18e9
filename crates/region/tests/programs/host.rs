//! Loads `plugin.rs` 100 times, and calls it on this thread and on one that outlives it.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::mpsc;
use std::{env, fs, thread};

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<extern "C" fn()>;
    fn dlclose(library: *mut c_void) -> c_int;
}

const RTLD_NOW: c_int = 2;

fn kb(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split_whitespace().skip_while(|&word| word != field).nth(1).unwrap().parse().unwrap()
}

fn main() {
    let path = env::current_exe().unwrap().with_file_name("libplugin.so");
    let path = CString::new(path.to_str().unwrap()).unwrap();
    let (ask, jobs) = mpsc::channel::<extern "C" fn()>();
    let (done, wait) = mpsc::channel();
    let worker = thread::spawn(move || jobs.iter().for_each(|job| done.send(job()).unwrap()));
    // SAFETY: the library is ours, `compile` has that type, and no call outlasts the library.
    let load_and_use = || unsafe {
        let library = dlopen(path.as_ptr(), RTLD_NOW);
        let compile = dlsym(library, c"compile".as_ptr()).unwrap();
        compile();
        ask.send(compile).unwrap();
        wait.recv().unwrap();
        assert_eq!(dlclose(library), 0);
    };
    load_and_use();
    let (resident, mapped) = (kb("RssAnon:"), kb("VmSize:"));
    (0..100).for_each(|_| load_and_use());
    assert!(!fs::read_to_string("/proc/self/maps").unwrap().contains("libplugin"));
    let left = [kb("RssAnon:").saturating_sub(resident), kb("VmSize:").saturating_sub(mapped)];
    eprintln!("left behind: {} kB resident, {} kB mapped", left[0], left[1]);
    assert!(left.iter().all(|&kb| kb < 1024));
    // The worker's exit must not call into the library.
    drop(ask);
    worker.join().unwrap();
}
