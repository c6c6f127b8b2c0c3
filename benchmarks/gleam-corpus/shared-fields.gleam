pub type Person {
  Teacher(name: String, subject: String)
  Student(name: String, year: Int)
}

fn promote(person: Person) -> Person {
  case person {
    Student(..) as student -> Student(..student, year: student.year + 1)
    Teacher(..) -> person
  }
}

pub fn main() {
  echo promote(Student("Kim", 2))
  echo promote(Teacher("Lee", "art")).name
}
