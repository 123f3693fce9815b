#![cfg(test)]

mod child;
mod folder;
mod lock;
