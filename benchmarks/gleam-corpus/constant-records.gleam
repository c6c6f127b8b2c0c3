pub type Config {
  Config(name: String, retries: Int, tags: List(String))
}

const base = Config(name: "base", retries: 1, tags: [])

const patient = Config(..base, retries: 5)

pub fn main() {
  echo patient
  echo base.retries + patient.retries
}
