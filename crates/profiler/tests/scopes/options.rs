use std::env;
use std::process::Command;

use regionscope_profiler::{Profile, ProfileOptions};
use regionscope_region::Region;
use regionscope_report::{Sort, View};

fn parse(list: &str) -> ProfileOptions {
    list.parse().unwrap()
}

#[test]
fn words_mean_what_the_builder_does() {
    let new = ProfileOptions::new;
    assert_eq!(parse("on"), new());
    assert_eq!(
        parse(" time , rows=7,timeline=9,"),
        new().with_time(true).with_max_rows(7).with_timeline(9)
    );
    assert_eq!(
        parse("filter=opt/*,sort=peak"),
        new().with_view(View::new().filter("opt/*").sort(Sort::Peak))
    );
    let everything = new().with_time(true).with_timeline(100_000).with_census(true);
    assert_eq!(parse("all").with_view(View::new()), everything);
    assert!(!Profile::with_options(parse("types,off")).is_enabled());
}

#[test]
fn a_mistake_is_named_with_what_is_valid() {
    for (list, words) in [
        ("time,tpyes", ["\"tpyes\"", "types, "]),
        ("rows=many", ["\"rows=many\"", "whole number"]),
        ("sort=size", ["\"size\"", "allocated"]),
        ("cutoff=-1", ["\"-1\"", "64kB"]),
    ] {
        let message = list.parse::<ProfileOptions>().unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn the_variable_switches_profiling_on() {
    const IS_CHILD: &str = "REGIONSCOPE_TEST_CHILD";
    if env::var_os(IS_CHILD).is_some() {
        match Profile::from_env() {
            Ok(profile) => {
                let region = Region::new();
                profile.scope(&region, "parse", || region.alloc([0u16; 512]));
                eprint!("{profile}");
            }
            Err(error) => eprint!("{error}"),
        }
        return;
    }
    let run = |value: Option<&str>| {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args(["--exact", "options::the_variable_switches_profiling_on", "--nocapture"]);
        child
            .env(IS_CHILD, "1")
            .env_remove("REGIONSCOPE")
            .envs(value.map(|value| ("REGIONSCOPE", value)));
        String::from_utf8(child.output().unwrap().stderr).unwrap()
    };
    assert_eq!([run(None), run(Some("")), run(Some("off"))], ["", "", ""]);
    let (plain, typed) = (run(Some("1")), run(Some("types")));
    assert!(plain.contains("parse") && !plain.contains("u16"), "{plain}");
    assert!(typed.contains("[u16; 512]"), "{typed}");
    assert!(run(Some("typos")).starts_with("REGIONSCOPE: unknown option \"typos\""));
}

#[test]
fn the_usual_spellings_work_in_any_letter_case() {
    let parse = |list: &str| list.parse::<ProfileOptions>().unwrap();
    for (spellings, plain) in [
        (&["true", "yes", "ON", "Y", "Enabled"][..], "on"),
        (&["FALSE", "no", "Off", "none"], "off"),
        (&["Types", " TYPES "], "types"),
        (&["Sort=Time", "sort = TIME"], "time,sort=time"),
        (&["Timeline = 5"], "timeline=5"),
        (&["Sites=64KB", "SITES"], "sites=65536"),
    ] {
        spellings
            .iter()
            .for_each(|spelling| assert_eq!(parse(spelling), parse(plain), "{spelling}"));
    }
    assert_ne!(parse("FILTER=Opt*"), parse("filter=opt*"));
    for bad in ["sites=0", "sites=5%", "save", "save=", "true=1"] {
        let error = bad.parse::<ProfileOptions>().unwrap_err().to_string();
        assert!(error.contains(&format!("{bad:?}")), "{error}");
    }
}
