pub type Account {
  Account(owner: String, balance: Int)
}

fn status(account: Account, limits: #(Int, Int)) -> String {
  case account {
    _ if account.balance < limits.0 && account.owner != "bank" -> "low"
    Account(balance:, ..) if balance % 2 == 1 || balance > limits.1 * 2 -> "odd"
    _ if account == Account("nobody", 0) -> "empty"
    _ -> "fine"
  }
}

pub fn main() {
  echo status(Account("ann", -5), #(0, 10))
  echo status(Account("nobody", 0), #(0, 10))
}
