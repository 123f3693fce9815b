//! Which letters a glyph stands for.

use std::collections::HashMap;

use hayro::hayro_interpret::font::{Glyph, OutlineFontData};
use hayro::hayro_interpret::hayro_cmap::{BfString, CMap, CMapName, CidFamily, load_embedded};
use hayro::hayro_syntax::Pdf;
use hayro::hayro_syntax::object::{self, Array, Dict, Name, Object};
use hayro::hayro_syntax::page::Page;
use skrifa::MetadataProvider;
use unicode_normalization::UnicodeNormalization;

use super::symbols;
use crate::text::direction;

/// What is learnt of a file's fonts where they have no `ToUnicode` table.
pub(crate) struct Fonts<'a> {
    pdf: &'a Pdf,
    /// The composite fonts by name. Listed when first needed, since that visits every object.
    composite: Option<HashMap<String, Dict<'a>>>,
    fallbacks: HashMap<(u128, Option<String>), Fallback>,
}

enum Fallback {
    /// One of Adobe's Chinese, Japanese or Korean character collections.
    Collection { code_to_cid: Box<CMap>, cid_to_text: Box<CMap> },
    /// The font program's own character map, reversed.
    Program(HashMap<u32, char>),
}

pub(super) fn data(glyph: &Glyph) -> Option<OutlineFontData> {
    if let Glyph::Outline(glyph) = glyph { glyph.font_data() } else { None }
}

impl<'a> Fonts<'a> {
    pub(crate) fn new(pdf: &'a Pdf) -> Self {
        Self { pdf, composite: None, fallbacks: HashMap::new() }
    }

    /// U+FFFD where nothing in the file says.
    pub(super) fn text(&mut self, glyph: &Glyph, font: Option<&OutlineFontData>) -> String {
        let stated =
            glyph.as_unicode().filter(|text| !matches!(text, BfString::Char('\0' | '\u{fffd}')));
        let name = font.and_then(|font| font.postscript_name.as_deref()).unwrap_or_default();
        match stated.or_else(|| self.infer(glyph, font?)) {
            Some(BfString::Char(letter)) => {
                match symbols::drawn_for(letter, name).unwrap_or(letter) {
                    plain @ ' '..='~' => plain.into(),
                    letter => tidy(&String::from(letter)),
                }
            }
            Some(BfString::String(text)) => tidy(&text),
            None if matches!(glyph, Glyph::Outline(glyph) if glyph.char_code() == 32 && glyph.outline().is_empty()) => {
                " ".into()
            }
            None => char::REPLACEMENT_CHARACTER.into(),
        }
    }

    fn infer(&mut self, glyph: &Glyph, font: &OutlineFontData) -> Option<BfString> {
        let Glyph::Outline(glyph) = glyph else { return None };
        let fallback = self.fallbacks.entry((font.cache_key, font.postscript_name.clone()));
        let fallback = fallback.or_insert_with(|| {
            let composite = self.composite.get_or_insert_with(|| composite_fonts(self.pdf));
            let dict = font.postscript_name.as_ref().and_then(|name| composite.get(name));
            dict.and_then(collection).unwrap_or_else(|| Fallback::Program(reversed_map(font)))
        });
        match fallback {
            Fallback::Collection { code_to_cid, cid_to_text } => {
                let cid = (1..=4)
                    .find_map(|bytes| code_to_cid.lookup_cid_code(glyph.char_code(), bytes))?;
                cid_to_text.lookup_bf_string(cid)
            }
            Fallback::Program(letters) => {
                letters.get(&glyph.glyph_id().to_u32()).copied().map(BfString::Char)
            }
        }
    }
}

/// Plain letters for ligatures and positional forms, plain spaces, and no control characters.
pub(super) fn tidy(text: &str) -> String {
    let mut plain = String::new();
    for letter in text.chars() {
        match letter {
            '\u{2f00}'..='\u{2fdf}' | '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => {
                plain.extend(letter.nfkc())
            }
            '\u{ad}' => plain.push('-'),
            // Page layout programs leave these as marks of an indent.
            '\u{7}' | '\u{8}' => {}
            '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}' => {}
            _ if letter.is_whitespace() => plain.push(' '),
            _ if letter.is_control() => plain.push(char::REPLACEMENT_CHARACTER),
            _ => plain.push(letter),
        }
    }
    direction::reorder(plain)
}

/// A symbol font that the page uses, does not contain, and that hayro replaces with a Latin one.
pub(crate) fn missing_symbol_font(page: &Page) -> Option<String> {
    let fonts = &page.resources().fonts;
    let simple = fonts
        .keys()
        .filter_map(|key| fonts.get::<Dict>(key))
        .filter(|font| !font.contains_key("DescendantFonts"));
    let is_missing = |font: &Dict| {
        let descriptor = font.get::<Dict>("FontDescriptor").unwrap_or_default();
        !font.contains_key("ToUnicode")
            && !descriptor.keys().any(|key| key.starts_with(b"FontFile"))
    };
    let mut names =
        simple.filter(is_missing).filter_map(|font| super::strings::text(&font, "BaseFont"));
    names.find(|name| name != "Symbol" && symbols::drawn_for('m', name).is_some())
}

fn composite_fonts(pdf: &Pdf) -> HashMap<String, Dict<'_>> {
    let of_pages = pdf.pages().iter().flat_map(|page| {
        let fonts = &page.resources().fonts;
        fonts.keys().filter_map(|name| fonts.get::<Dict>(name))
    });
    let dicts = pdf.objects().into_iter().filter_map(Object::into_dict).chain(of_pages);
    let named = dicts.filter(|dict| dict.contains_key("DescendantFonts")).filter_map(|dict| {
        let name = dict.get::<Name>("BaseFont")?.as_str().rsplit('+').next()?.to_owned();
        Some((name, dict))
    });
    named.collect()
}

fn collection(font: &Dict) -> Option<Fallback> {
    let descendant = font.get::<Array>("DescendantFonts")?.iter::<Dict>().next()?;
    let ordering = descendant.get::<Dict>("CIDSystemInfo")?.get::<object::String>("Ordering")?;
    let family = CidFamily::from_registry_ordering(b"Adobe", ordering.as_bytes());
    let parse = |bytes: &[u8]| CMap::parse(bytes, load_embedded).map(Box::new);
    let cid_to_text = parse(load_embedded(family.ucs2_cmap()?)?)?;
    let code_to_cid = match font.get::<Object>("Encoding")? {
        Object::Name(name) if name.starts_with(b"Identity") => Box::new(CMap::identity_h()),
        Object::Name(name) => parse(load_embedded(CMapName::from_bytes(&name))?)?,
        other => parse(&other.into_stream()?.decoded().ok()?)?,
    };
    Some(Fallback::Collection { code_to_cid, cid_to_text })
}

fn reversed_map(font: &OutlineFontData) -> HashMap<u32, char> {
    let mut letters = HashMap::new();
    if let Ok(program) = skrifa::FontRef::new((*font.data).as_ref()) {
        for (code, glyph) in program.charmap().mappings().filter(|(_, glyph)| glyph.to_u32() != 0) {
            if let Some(letter) = char::from_u32(code).filter(|letter| !letter.is_control()) {
                letters.entry(glyph.to_u32()).or_insert(letter);
            }
        }
    }
    letters
}
