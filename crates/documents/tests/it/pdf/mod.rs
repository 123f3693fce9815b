mod annotations;
mod files;
mod pages;
mod scans;
mod tables;
mod text;
