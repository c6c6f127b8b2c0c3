//! The unwind tables and function names of an executable or a shared library.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use framehop::{ExplicitModuleSectionInfo, Module};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

/// A file's path and inode.
pub type FileId = (PathBuf, u64);

/// Addresses here are the file's own, from before it is loaded.
pub struct Binary {
    sections: ExplicitModuleSectionInfo<Arc<[u8]>>,
    /// Sorted by address.
    functions: Vec<(Range<u64>, Arc<str>)>,
}

impl Binary {
    /// Each file is read once, since rustc's libraries have hundreds of megabytes.
    pub fn cached(file: &FileId) -> Option<Arc<Self>> {
        static READ: Mutex<BTreeMap<FileId, Option<Arc<Binary>>>> = Mutex::new(BTreeMap::new());
        let mut read = READ.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = read.entry(file.clone());
        entry
            .or_insert_with(|| Self::read(&file.0).map(Arc::new))
            .clone()
    }

    fn read(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let section = |name| {
            let section = file.section_by_name(name)?;
            let addresses = section.address()..section.address() + section.size();
            Some((addresses, Arc::from(section.data().ok()?)))
        };
        let (eh_frame_svma, eh_frame) = section(".eh_frame").unzip();
        let (eh_frame_hdr_svma, eh_frame_hdr) = section(".eh_frame_hdr").unzip();
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let functions =
            symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
        let mut functions = Vec::from_iter(functions.filter_map(|symbol| {
            let addresses = symbol.address()..symbol.address() + symbol.size();
            Some((addresses, Arc::from(symbol.name().ok()?)))
        }));
        functions.sort_by_key(|(addresses, _)| addresses.start);
        functions.dedup_by_key(|(addresses, _)| addresses.start);
        Some(Self {
            sections: ExplicitModuleSectionInfo {
                base_svma: file.segments().next()?.address(),
                eh_frame_svma,
                eh_frame,
                eh_frame_hdr_svma,
                eh_frame_hdr,
                ..Default::default()
            },
            functions,
        })
    }

    /// The file as an unwinder sees it, when it is loaded at these addresses.
    pub fn module(&self, loaded: Range<u64>) -> Module<Arc<[u8]>> {
        let start = loaded.start;
        Module::new(String::new(), loaded, start, self.sections.clone())
    }

    /// The symbol of the function that lies `offset` bytes from where the file is loaded.
    pub fn function_at(&self, offset: u64) -> Option<Arc<str>> {
        let address = self.sections.base_svma + offset;
        let after = self
            .functions
            .partition_point(|(addresses, _)| addresses.start <= address);
        let (addresses, name) = self.functions[..after].last()?;
        addresses.contains(&address).then(|| Arc::clone(name))
    }
}
