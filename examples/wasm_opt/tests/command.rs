//! Tests of the command line. They are a module of the example itself.

use std::fs;

use regionscope::Report;
use regionscope::stats::StatisticValue;

use super::*;

fn command(args: &[&str]) -> Result<String> {
    run(Args::try_parse_from(["wasm_opt"].iter().chain(args))?)
}

/// A path in a new folder, which lasts as long as the first value.
fn temporary(name: &str) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name).to_str().unwrap().to_owned();
    (folder, path)
}

#[test]
fn every_provider_gives_each_pass_the_same_bytes() {
    let (_folder, path) = temporary("report.json");
    let bytes = |provider: &Provider| {
        let name = provider.to_possible_value().unwrap();
        let text =
            command(&["--provider", name.get_name(), "--profile=passes,units", "--report", &path])
                .unwrap();
        assert!(text.contains("liveness") && text.contains("quicksort"), "{text}");
        let report = regionscope::Report::load(&path).unwrap();
        let passes = report.walk().filter(|(_, row)| row.calls() > 0);
        Vec::from_iter(passes.map(|(_, row)| (row.allocated(), row.peak(), row.retained())))
    };
    let expected = bytes(&Provider::Pool);
    Provider::value_variants().iter().for_each(|provider| assert_eq!(bytes(provider), expected));
}

#[test]
fn off_records_no_pass() {
    assert!(!command(&["--profile=off"]).unwrap().contains("liveness"));
}

#[test]
fn a_file_can_be_optimised_in_place() {
    let (_folder, path) = temporary("module");
    fs::write(&path, "(module (func nop))").unwrap();
    command(&[&path, "-o", &path]).unwrap();
    assert_eq!(fs::read(&path).unwrap(), wat::parse_str("(module (func))").unwrap());
}

#[test]
#[cfg(unix)]
fn a_pipe_is_written_to_and_not_replaced() {
    let (_folder, path) = temporary("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let pipe = path.clone();
    let reader = std::thread::spawn(|| fs::read(pipe).unwrap());
    command(&["-o", &path]).unwrap();
    assert!(!fs::metadata(&path).unwrap().is_file());
    assert!(reader.join().unwrap().starts_with(b"\0asm"));
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let (_folder, path) = temporary("module.wat");
    let clean = "(module ;; naïve\n  (func (export \"größe\")))\n";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| saved.encode_utf16().flat_map(order).collect();
    for contents in [saved.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        fs::write(&path, contents).unwrap();
        command(&[&path, "-o", &path]).unwrap();
        assert_eq!(fs::read(&path).unwrap(), wat::parse_str(clean).unwrap());
    }
}

#[test]
fn a_bad_file_gets_one_line_and_the_output_is_kept() {
    let (_folder, path) = temporary("bad");
    for (contents, cause) in [
        (&b"(module\n  (fun))"[..], "at 2:4"),
        (b"", "not WebAssembly"),
        (b"(module (func (export \"caf\xe9\")))", "nor UTF-8 text"),
        (b"\xff\xfe(", "nor UTF-16LE text"),
        (b"\0asm\x01\0\0\0\x01\x7f", "unexpected end"),
        (b"\0asm\x0d\0\x01\0", "component"),
        (br#"(module (func $"two\nlines" drop))"#, r"two\nlines is not valid"),
    ] {
        fs::write(&path, contents).unwrap();
        let message = format!("{:#}", command(&[&path, "-o", &path]).unwrap_err());
        assert!(message.contains(cause) && !message.contains('\n'), "{message}");
        assert_eq!(fs::read(&path).unwrap(), contents);
    }
}

#[test]
fn a_saved_report_holds_passes_and_statistics() {
    let (_folder, path) = temporary("report.json");
    command(&["--profile=types", "--stats", "--report", &path]).unwrap();
    let report = Report::from_json(&fs::read_to_string(&path).unwrap()).unwrap();
    assert_eq!(report.pass(&["decode"]).unwrap().calls(), 14);
    let folds = report.statistics().get("folds/branches");
    assert!(matches!(folds, Some(StatisticValue::Counter { hits: 2.., .. })), "{folds:?}");
}

#[test]
#[cfg(feature = "heap")]
fn a_report_holds_the_heap_lines_and_growth() {
    let (_folder, path) = temporary("report.json");
    let (_other_folder, module) = temporary("module.wat");
    let function = |bits: u32| format!("(func {})", "i32.const 1 drop ".repeat(1 << bits));
    fs::write(&module, format!("(module {})", (4..11).map(function).collect::<String>())).unwrap();
    command(&[&module, "--profile=sites=1", "--report", &path]).unwrap();

    let report = Report::load(&path).unwrap();
    assert!(report.pass(&["encode"]).unwrap().heap().unwrap().allocated() > 0);
    let decode = report.pass(&["decode"]).unwrap();
    assert!(decode.growth().is_some_and(|k| (0.8..1.2).contains(&k)), "{:?}", decode.growth());
    let site = &decode.sites()[0];
    assert!(site.file().unwrap().ends_with("wasm_opt/passes/decode.rs"), "{site}");
}
