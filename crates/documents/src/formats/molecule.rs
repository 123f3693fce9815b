//! Protein structures in PDB and mmCIF: a summary, then the file's own records.

use std::collections::{BTreeMap, BTreeSet};

use sleuth_agent::Problem;
use sleuth_agent::text::count;

use crate::Document;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::markdown;

pub(super) const FORMAT: Format = Format {
    name: "molecule",
    labels: &["pdb", "ent", "cif", "mmcif"],
    is_text: true,
    recognise: |input| {
        let text = &input.head_text;
        let is_pdb = text.starts_with("HEADER    ") && text.contains("\nCOMPND ");
        let is_cif = text.starts_with("data_") && text.contains("\n_entry.id");
        Match::sure_if(is_pdb || is_cif || text.starts_with("ATOM      1 "))
    },
    read,
};

const PDB_HEADER: &[&str] = &["HEADER", "TITLE ", "EXPDTA", "REMARK   2 RESOLUTION"];
const CIF_HEADER: &[&str] =
    &["_entry.id ", "_struct.title ", "_exptl.method ", "_refine.ls_d_res_high "];

struct Atom<'a> {
    line: &'a str,
    is_hetero: bool,
    model: &'a str,
    chain: &'a str,
    /// Its number, insertion code and name.
    residue: [&'a str; 3],
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    let text = input.text()?;
    let is_cif = text.lines().any(|line| line.starts_with("_atom_site."));
    let (header, atoms) =
        if is_cif { (CIF_HEADER, cif_atoms(&text)) } else { (PDB_HEADER, pdb_atoms(&text)) };
    if atoms.is_empty() {
        return super::text::read(input);
    }
    let mut out = String::new();
    for (line, next) in text.lines().zip(text.lines().skip(1)) {
        if header.iter().any(|start| line.starts_with(start)) {
            // A long mmCIF value stands on the next line.
            let value = if is_cif && !line.trim().contains(' ') { next } else { "" };
            out += &sleuth_agent::text::one_line(&format!("{line} {value}"), 300);
            out.push('\n');
        }
    }
    out += &summary(&atoms);
    let records: Vec<_> = text.lines().map(str::trim_end).collect();
    let records = markdown::fence("", &records.join("\n"));
    if input.fits(out.len() + records.len()) {
        return Ok(Document::new(out + &records));
    }
    let first: Vec<_> = atoms.iter().take(5).map(|atom| atom.line.trim_end()).collect();
    out += &format!("The first atoms, of {}:\n", count(text.lines().count(), "line"));
    Ok(Document { complete: false, ..Document::new(out + &markdown::fence("", &first.join("\n"))) })
}

fn summary(atoms: &[Atom]) -> String {
    let models: BTreeSet<_> = atoms.iter().map(|atom| atom.model).collect();
    let first = atoms.first().map(|atom| atom.model);
    let mut chains = BTreeMap::<_, Vec<_>>::new();
    for atom in atoms.iter().filter(|atom| Some(atom.model) == first) {
        chains.entry(atom.chain).or_default().push(atom);
    }
    let hetero = atoms.iter().filter(|atom| atom.is_hetero).count();
    let (models, plain) = (count(models.len(), "model"), atoms.len() - hetero);
    let mut out = format!("{models}; {plain} ATOM and {hetero} HETATM records. The first model:\n");
    for (chain, atoms) in chains {
        let residues = |hetero: bool| -> BTreeSet<_> {
            atoms.iter().filter(|atom| atom.is_hetero == hetero).map(|atom| atom.residue).collect()
        };
        let mut groups = BTreeMap::new();
        residues(true).iter().for_each(|[.., name]| *groups.entry(*name).or_insert(0) += 1);
        let groups: String = groups.iter().map(|(name, n)| format!(", {name} ×{n}")).collect();
        let (atoms, residues) =
            (count(atoms.len(), "atom"), count(residues(false).len(), "residue"));
        out += &format!("- Chain {chain:?}: {atoms} in {residues}{groups}\n");
    }
    out
}

fn pdb_atoms(text: &str) -> Vec<Atom<'_>> {
    let (mut atoms, mut model) = (Vec::new(), "");
    for line in text.lines() {
        let field = |columns| line.get(columns).map_or("", str::trim);
        match field(0..6) {
            "MODEL" => model = line,
            record @ ("ATOM" | "HETATM") => {
                let residue = [field(22..26), field(26..27), field(17..20)];
                atoms.push(Atom {
                    line,
                    is_hetero: record != "ATOM",
                    model,
                    chain: field(21..22),
                    residue,
                });
            }
            _ => {}
        }
    }
    atoms
}

fn cif_atoms(text: &str) -> Vec<Atom<'_>> {
    let names: Vec<_> = text.lines().filter_map(|l| l.trim().strip_prefix("_atom_site.")).collect();
    let rows = text.lines().filter(|line| line.starts_with("ATOM ") || line.starts_with("HETATM"));
    let atom = |line| {
        let values: Vec<_> = str::split_whitespace(line).collect();
        let field = |wanted: &[&str]| {
            let place =
                wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted));
            place.and_then(|place| values.get(place).copied()).unwrap_or("")
        };
        Atom {
            line,
            is_hetero: line.starts_with('H'),
            model: field(&["pdbx_PDB_model_num"]),
            chain: field(&["auth_asym_id", "label_asym_id"]),
            residue: [
                field(&["auth_seq_id", "label_seq_id"]),
                field(&["pdbx_PDB_ins_code"]),
                field(&["label_comp_id"]),
            ],
        }
    };
    rows.map(atom).collect()
}
