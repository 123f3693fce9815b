//! Tests of the real binary, with real Chromium and Python, against servers on loopback.
#![cfg(test)]

mod support;

mod api;
mod api_client;
mod ask;
mod chat;
mod conversation;
mod cost;
mod embedded;
mod eval;
mod eval_compare;
mod eval_course;
mod eval_format;
mod eval_scoring;
mod explain;
mod export;
mod free_tier;
mod init;
mod logging;
mod long_research;
mod mcp;
mod oauth;
mod quiz;
mod quiz_evidence;
mod reading;
mod recall;
mod release;
mod research;
mod secrets;
mod serve;
mod settings;
mod store;
mod submitting;
mod verify;
mod web;
mod web_access;
mod web_browser;
mod web_conversation;
mod web_eval;
mod web_restart;
mod web_results;
mod web_search;
mod web_sign_in;
mod web_truth;
mod web_twice;
