#![cfg(test)]

mod archive;
mod article;
mod compressed;
mod csv;
mod data;
mod database;
mod docx;
mod epub;
mod html;
mod mail;
mod marks;
mod media;
mod notebook;
mod office;
mod pdf;
mod pptx;
mod public;
mod statistics;
mod support;
mod text;
mod word_legacy;
mod workbook;
mod worker;
