#![cfg(test)]

mod answers;
mod confinement;
mod databases;
mod explanations;
mod lifetime;
mod limits;
mod network;
mod packages;
mod running;
mod setup;
mod support;
mod variables;
