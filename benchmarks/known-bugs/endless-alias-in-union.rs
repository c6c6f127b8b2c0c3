#![feature(lazy_type_alias)]
type Chain = Option<Chain>;
union Link { next: Chain }
