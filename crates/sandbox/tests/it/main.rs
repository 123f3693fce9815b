#![cfg(test)]

mod answers;
mod confinement;
mod lifetime;
mod limits;
mod network;
mod packages;
mod running;
mod setup;
mod support;
