#include <iostream>

#include "host/base/version.h"

int main() { std::cout << "davit " << davit::base::Version() << '\n'; }
