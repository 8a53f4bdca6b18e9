//! Takes a module apart into function bodies, and puts it together again.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Result, ensure};
use wasm_encoder::{CodeSection, NameSection, RawSection};
use wasmparser::{
    BinaryReader, CustomSectionReader, FuncToValidate, FuncValidator, FunctionBody, NameMap,
    Parser, Payload, ValidPayload, Validator, ValidatorResources, WasmFeatures,
};

/// A closed list, as a new proposal may bring control flow that `decode` does not know.
const FEATURES: WasmFeatures = WasmFeatures::WASM3.union(WasmFeatures::LEGACY_EXCEPTIONS);

/// Subsections of the name section.
const FUNCTION_NAMES: u8 = 1;
const LOCAL_NAMES: u8 = 2;
const LABEL_NAMES: u8 = 3;

/// A module that is valid, but for its function bodies, which are checked as they are decoded.
#[derive(Debug, Default)]
pub struct Module<'m> {
    sections: Vec<Section<'m>>,
    /// The functions that the module defines, in order.
    pub functions: Vec<Source<'m>>,
    /// The custom sections that are left out, because they would not fit the new code.
    pub stale_sections: Vec<&'m str>,
}

#[derive(Debug)]
enum Section<'m> {
    Code,
    Names(NameSection),
    Unchanged(RawSection<'m>),
}

/// A function as the module has it. It displays as its index, and its name if it has one.
#[derive(Debug)]
pub struct Source<'m> {
    pub(crate) body: FunctionBody<'m>,
    context: FuncToValidate<ValidatorResources>,
    name: Option<&'m str>,
}

impl<'m> Module<'m> {
    /// Reads a module in the binary format.
    ///
    /// # Errors
    ///
    /// If it is not valid, or is an object file that has yet to be linked.
    pub fn parse(bytes: &'m [u8]) -> Result<Self> {
        let mut module = Self::default();
        let mut validator = Validator::new_with_features(FEATURES);
        let mut parser = Parser::new(0);
        parser.set_features(FEATURES);
        let mut names = HashMap::new();
        for payload in parser.parse_all(bytes) {
            let payload = payload?;
            if let ValidPayload::Func(context, body) = validator.payload(&payload)? {
                module.functions.push(Source { body, context, name: None });
            }
            let Some((id, range)) = payload.as_section() else { continue };
            match payload {
                Payload::CodeSectionStart { .. } => module.sections.push(Section::Code),
                Payload::CustomSection(custom) if custom.name() == "name" => {
                    // A broken custom section does not make a module invalid.
                    match read_names(&custom, &mut names) {
                        Ok(kept) => module.sections.push(Section::Names(kept)),
                        Err(_) => module.stale_sections.push(custom.name()),
                    }
                }
                Payload::CustomSection(custom) if points_into_code(custom.name())? => {
                    module.stale_sections.push(custom.name());
                }
                _ => {
                    let data = &bytes[range.start as usize..range.end as usize];
                    module.sections.push(Section::Unchanged(RawSection { id, data }));
                }
            }
        }
        for function in &mut module.functions {
            function.name = names.get(&function.context.index).copied();
        }
        Ok(module)
    }

    /// The module with `code` in place of its code section.
    pub(crate) fn encode(&self, code: &CodeSection) -> Vec<u8> {
        let mut module = wasm_encoder::Module::new();
        for section in &self.sections {
            match section {
                Section::Code => module.section(code),
                Section::Names(names) => module.section(names),
                Section::Unchanged(raw) => module.section(raw),
            };
        }
        module.finish()
    }
}

/// Whether a custom section holds code offsets: debug information, source maps and branch hints.
fn points_into_code(section: &str) -> Result<bool> {
    ensure!(section != "linking", "this is an object file with relocations: link it first");
    let prefixes = [".debug_", "external_debug_info", "sourceMappingURL", "metadata.code."];
    Ok(prefixes.iter().any(|prefix| section.starts_with(prefix)))
}

/// Collects the names of functions. Returns the section without those of locals and labels, which
/// the passes renumber.
fn read_names<'m>(
    section: &CustomSectionReader<'m>,
    functions: &mut HashMap<u32, &'m str>,
) -> Result<NameSection> {
    let mut kept = NameSection::new();
    let mut reader = BinaryReader::new(section.data(), 0);
    while !reader.eof() {
        let (id, size) = (reader.read_u8()?, reader.read_var_u32()?);
        let data = reader.read_bytes(size as usize)?;
        if id == FUNCTION_NAMES {
            for naming in NameMap::new(BinaryReader::new(data, 0))? {
                let naming = naming?;
                functions.insert(naming.index, naming.name);
            }
        }
        if id != LOCAL_NAMES && id != LABEL_NAMES {
            kept.raw(id, data);
        }
    }
    Ok(kept)
}

impl Source<'_> {
    pub(crate) fn validator(&self) -> FuncValidator<&ValidatorResources> {
        let FuncToValidate { ref resources, index, ty, features } = self.context;
        FuncToValidate { resources, index, ty, features }.into_validator(Default::default())
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "func[{}]", self.context.index)?;
        self.name.map_or(Ok(()), |name| write!(f, " {name}"))
    }
}
