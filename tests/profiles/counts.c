/* The program behind the raw profiles in this folder. Each was written by a build with
   `clang -fprofile-instr-generate -fcoverage-mapping`, of the LLVM release in its name. */

void seven(void) {}

void three(void) {}

void never(void) {}

int main(void) {
    for (int i = 0; i < 7; i++) {
        seven();
        if (i < 3) three();
    }
}
