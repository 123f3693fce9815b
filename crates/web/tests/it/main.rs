#![cfg(test)]

mod browse;
mod browser_gate;
mod chromium;
mod encodings;
mod fetch;
mod gate;
mod lifecycle;
mod policy;
mod render;
mod scripts;
mod settle;
mod sharing;
mod site;
mod sources;
mod tls;
