//! The memory limit of the process's control group, on Linux.

use std::fs;
use std::path::Path;

use regionscope_report::internal::Cgroup;

/// The first version of cgroups writes "no limit" as a number above this.
const UNLIMITED: u64 = 1 << 60;

/// The lowest limit among those of the process's group and the groups around that.
pub(super) fn cgroup() -> Option<Cgroup> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    lowest_limit(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").ok()?)
}

fn lowest_limit(root: &Path, memberships: &str) -> Option<Cgroup> {
    let limits = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        // Before Linux 5.19, the second version has only the present use.
        let (root, limit, used): (_, _, &[_]) = match controllers {
            "" => (root.into(), "memory.max", &["memory.peak", "memory.current"]),
            "memory" => {
                (root.join("memory"), "memory.limit_in_bytes", &["memory.max_usage_in_bytes"])
            }
            _ => return None,
        };
        // A container may see its own group as the root, and have no folder for the whole path.
        Some(Path::new(group).ancestors().filter_map(move |group| {
            let read = |name: &str| {
                fs::read_to_string(root.join(group).join(name)).ok()?.trim().parse::<u64>().ok()
            };
            let limit = read(limit).filter(|&limit| limit < UNLIMITED)?;
            Some(Cgroup { limit, most_used: used.iter().find_map(|name| read(name))? })
        }))
    });
    limits.flatten().min_by_key(|group| group.limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_around_the_process_is_found_in_either_version() {
        let root = std::env::temp_dir().join(format!("regionscope-cgroup-{}", std::process::id()));
        for (file, text) in [
            ("ci/memory.max", "900\n"),
            ("ci/memory.peak", "700\n"),
            ("ci/job/memory.max", "max\n"),
            ("ci/job/memory.peak", "300\n"),
            ("ci/old/memory.max", "500\n"),
            ("ci/old/memory.current", "100\n"),
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/memory.max_usage_in_bytes", "800\n"),
            ("memory/ci/memory.limit_in_bytes", "600\n"),
            ("memory/ci/memory.max_usage_in_bytes", "200\n"),
        ] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), text).unwrap();
        }
        for (memberships, expected) in [
            ("0::/ci/job\n", Some((900, 700))),
            ("0::/ci/old\n", Some((500, 100))),
            ("5:cpu:/\n4:memory:/ci/hidden\n0::/\n", Some((600, 200))),
            ("4:memory:/\n", None),
        ] {
            let found = lowest_limit(&root, memberships).map(|it| (it.limit, it.most_used));
            assert_eq!(found, expected, "{memberships}");
        }
        fs::remove_dir_all(root).unwrap();
    }
}
