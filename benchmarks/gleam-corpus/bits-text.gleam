fn method(request: BitArray) -> #(String, BitArray) {
  case request {
    <<"GET ", path:bytes>> -> #("get", path)
    <<"PUT ":utf8, path:bytes>> -> #("put", path)
    other -> #("unknown", other)
  }
}

pub fn main() {
  let path = "/é"
  echo method(<<"GET ", path:utf8>>)
  echo method(<<"hi":utf16>>)
}
