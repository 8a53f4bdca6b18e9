//! Generated programs must behave the same before and after: results, traps and memory.

use fastrand::Rng;

use crate::{Machine, assemble, optimise};

const UNARY: [&str; 5] = ["clz", "ctz", "popcnt", "extend8_s", "extend16_s"];
const BINARY: [&str; 15] = [
    "add", "sub", "mul", "and", "or", "xor", "shl", "shr_s", "shr_u", "rotl", "rotr", "div_s",
    "div_u", "rem_s", "rem_u",
];
const TESTS: [&str; 10] =
    ["eq", "ne", "lt_s", "lt_u", "gt_s", "gt_u", "le_s", "le_u", "ge_s", "ge_u"];
const EDGES: [i64; 10] = [0, 1, -1, 2, 32, 65, 0x8080, -1 << 31, i64::MIN, i64::MAX];

fn constant(ty: &str, value: i64) -> String {
    format!("{ty}.const {}", if ty == "i32" { (value as i32).into() } else { value })
}

/// Runs each body before and after optimising. `$log` appends a value to memory.
fn check(bodies: &[String], arguments: &[i32]) {
    let functions = bodies.iter().enumerate().map(|(index, body)| {
        format!(r#"(func (export "{index}") (param i32) (result i32) {body})"#)
    });
    let wasm = assemble(&format!(
        r#"(module (memory (export "memory") 1)
            (global $end (mut i32) (i32.const 0)) (global $turns (mut i32) (i32.const 0))
            (func $log (param i64)
                (i64.store (i32.and (global.get $end) (i32.const 0xfff8)) (local.get 0))
                (global.set $end (i32.add (global.get $end) (i32.const 8))))
            (func $again (result i32)
                (global.set $turns (i32.add (global.get $turns) (i32.const 1)))
                (i32.lt_u (global.get $turns) (i32.const 20)))
            (func (export "reset") (param i32) (result i32)
                (global.set $turns (local.get 0)) (local.get 0))
            {})"#,
        functions.collect::<String>()
    ));
    let optimised = optimise(&wasm);
    assert_eq!(optimised.passed_through, 0);
    let mut machines = [Machine::new(&wasm), Machine::new(&optimised.wasm)];
    for (index, body) in bodies.iter().enumerate() {
        for &argument in arguments {
            let [old, new] = machines.each_mut().map(|machine| {
                machine.call("reset", 0).unwrap();
                machine.call(&index.to_string(), argument)
            });
            assert_eq!(new, old, "{body}");
            assert!(machines[0].memory() == machines[1].memory(), "{body}");
        }
    }
}

#[test]
fn every_integer_instruction_folds_to_what_it_computes() {
    let mut bodies = Vec::new();
    let mut log = |code: String, ty| {
        let widen = if ty == "i32" { "i64.extend_i32_s" } else { "" };
        bodies.push(format!("{code} {widen} call $log i32.const 0"));
    };
    for value in EDGES {
        for ty in ["i32", "i64"] {
            let a = constant(ty, value);
            log(format!("{a} {ty}.eqz"), "i32");
            UNARY.iter().for_each(|op| log(format!("{a} {ty}.{op}"), ty));
            for b in EDGES.map(|value| constant(ty, value)) {
                BINARY.iter().for_each(|op| log(format!("{a} {b} {ty}.{op}"), ty));
                TESTS.iter().for_each(|op| log(format!("{a} {b} {ty}.{op}"), "i32"));
            }
        }
        log(format!("{} i64.extend_i32_u", constant("i32", value)), "i64");
        log(format!("{} i64.extend32_s", constant("i64", value)), "i64");
        log(format!("{} i32.wrap_i64", constant("i64", value)), "i32");
    }
    check(&bodies, &[0]);
}

#[test]
fn random_programs_behave_the_same() {
    for seed in 0..20 {
        let mut generator = Generator { rng: Rng::with_seed(seed), labels: Vec::new() };
        let bodies: Vec<_> = (0..50).map(|_| generator.function()).collect();
        check(&bodies, &[0, 1, -77]);
    }
}

struct Generator {
    rng: Rng,
    /// For each open block, the type that a branch to it carries; `None` for a loop.
    labels: Vec<Option<&'static str>>,
}

impl Generator {
    fn function(&mut self) -> String {
        let body = self.block(Some("i32"), 4);
        format!("(local i32 i32 i32 i64 i64 i64 i64) {body}")
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.rng.usize(..words.len())]
    }

    fn local(&mut self, ty: &str) -> u32 {
        self.rng.u32(..4) + if ty == "i32" { 0 } else { 4 }
    }

    /// The contents of a block: statements, then its value if it has one.
    fn block(&mut self, label: Option<&'static str>, depth: u32) -> String {
        self.labels.push(label);
        let mut code: String =
            (0..self.rng.u32(1..6)).map(|_| self.statement(depth) + " ").collect();
        if let Some(ty @ ("i32" | "i64")) = label {
            code += &self.value(ty, depth);
        }
        self.labels.pop();
        code
    }

    fn statement(&mut self, depth: u32) -> String {
        let ty = self.pick(&["i32", "i64"]);
        let Some(depth) = depth.checked_sub(1) else {
            return format!("{} local.set {}", self.value(ty, 0), self.local(ty));
        };
        match self.rng.u32(..13) {
            0..4 => format!("{} local.set {}", self.value(ty, depth), self.local(ty)),
            4..7 => format!("{} call $log", self.value("i64", depth)),
            7 => format!("{} drop", self.value(ty, depth)),
            8 => format!("block {} end", self.block(Some(""), depth)),
            9 => format!("loop {} call $again br_if 0 end", self.block(None, depth)),
            10 => format!("{} if {} end", self.value("i32", 1), self.block(Some(""), depth)),
            _ => self.branch(depth),
        }
    }

    fn branch(&mut self, depth: u32) -> String {
        let target = self.rng.usize(..self.labels.len());
        let label = self.labels[self.labels.len() - 1 - target];
        let (value, drop) = match label {
            None => return format!("call $again br_if {target}"),
            Some("") => (String::new(), ""),
            Some(ty) => (self.value(ty, depth), "drop"),
        };
        let condition = self.value("i32", depth.min(1));
        match self.rng.u32(..8) {
            // Dead code may pop what was never pushed.
            0 => format!("{value} br {target} i64.const 0 i64.add drop"),
            1 => {
                let alike = self.labels.iter().rev().enumerate().filter(|other| *other.1 == label);
                let targets: String = alike.map(|(target, _)| format!("{target} ")).collect();
                format!("{value} {condition} br_table {targets}")
            }
            _ => format!("{value} {condition} br_if {target} {drop}"),
        }
    }

    fn value(&mut self, ty: &'static str, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.rng.u32(..3) {
                0 => constant(ty, EDGES[self.rng.usize(..EDGES.len())]),
                _ => format!("local.get {}", self.local(ty)),
            };
        };
        let a = self.value(ty, depth);
        match self.rng.u32(..14) {
            0 => format!("{a} {ty}.{}", self.pick(&UNARY)),
            1 => format!("{a} local.tee {}", self.local(ty)),
            2 => format!("{a} {}", self.statement(depth)),
            3 => format!("{a} {} {} select", self.value(ty, depth), self.value("i32", depth)),
            4 if ty == "i32" => format!("{} i32.wrap_i64", self.value("i64", depth)),
            4 => format!("{} i64.extend_i32_{}", self.value("i32", depth), self.pick(&["s", "u"])),
            5 => {
                let [test, yes, no] = [
                    self.value("i32", 1),
                    self.block(Some(ty), depth),
                    self.block(Some(ty), depth),
                ];
                format!("{test} if (result {ty}) {yes} else {no} end")
            }
            6 => {
                let (test, b) = (self.value("i32", 0), self.value(ty, 0));
                format!(
                    "{a} {test} if (param {ty}) (result {ty} {ty}) {b} else drop {b} {b} end {ty}.sub"
                )
            }
            7 if ty == "i32" => format!("{a} {} i32.{}", self.value(ty, depth), self.pick(&TESTS)),
            7 => format!("{a} {} i64.{}", self.value(ty, depth), self.pick(&BINARY)),
            8..11 => format!("{a} {} {ty}.{}", self.value(ty, depth), self.pick(&BINARY[..11])),
            _ => a,
        }
    }
}
