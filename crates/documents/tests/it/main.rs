#![cfg(test)]

mod archive;
mod article;
mod csv;
mod data;
mod docx;
mod epub;
mod html;
mod media;
mod office;
mod pdf;
mod pptx;
mod public;
mod support;
mod text;
mod word_legacy;
mod workbook;
mod worker;
