//! Fonts that draw symbols at the codes of ordinary letters.

/// The Symbol font from 0x20 to 0x7E, and from 0xA0 on.
const SYMBOL_LOW: &str = " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾\
                          αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼";
const SYMBOL_HIGH: &str = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓\
                           ◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪\u{fffd}⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭";

/// What the font called `name` draws where the file says `letter`, if that is something else.
pub(super) fn drawn_for(letter: char, name: &str) -> Option<char> {
    // Word processors put such a font's codes in the private use area.
    let private = u32::from(letter).checked_sub(0xf000).and_then(|code| u8::try_from(code).ok());
    if name.starts_with("Wingdings") {
        let code = private.or(u8::try_from(letter).ok())?;
        return Some(if name.contains(['2', '3']) && code != b' ' {
            '•'
        } else {
            wingdings(code)
        });
    }
    let family = name.split([',', '-']).next().unwrap_or_default();
    // LibreOffice draws both fonts with its own. These codes are the usual ones of Wingdings.
    if let ("OpenSymbol", Some(code @ (0x76 | 0xa7 | 0xa8 | 0xd8 | 0xfb..))) = (family, private) {
        return Some(wingdings(code));
    }
    let is_symbol = matches!(family, "Symbol" | "SymbolMT" | "OpenSymbol" | "StandardSymbolsPS");
    match private {
        Some(code) if name.contains("Symbol") => symbol(code),
        Some(0xa7 | 0xb7) => Some('•'),
        Some(b' ') => Some(' '),
        None if is_symbol
            && (letter.is_ascii_alphabetic()
                || "£³¥´¸¹»".contains(letter) && family != "OpenSymbol") =>
        {
            symbol(u8::try_from(letter).ok()?)
        }
        _ => None,
    }
}

fn symbol(code: u8) -> Option<char> {
    let (letters, first) = if code < 0xa0 { (SYMBOL_LOW, 0x20) } else { (SYMBOL_HIGH, 0xa0) };
    letters.chars().nth(code.checked_sub(first)?.into())
}

/// The signs that carry an answer or a direction. Documents use the others as bullets.
fn wingdings(code: u8) -> char {
    match code {
        b' ' => ' ',
        0x6f..=0x72 | 0xa8 => '☐',
        0x78 | 0xfd => '☒',
        0xfe => '☑',
        0xfb => '✗',
        0xfc => '✓',
        0xdf | 0xe7 => '←',
        0xe0 | 0xe8 => '→',
        0xe1 | 0xe9 => '↑',
        0xe2 | 0xea => '↓',
        _ => '•',
    }
}
