// Boost.URL is compiled in, so that the host and the test kit need no library of Boost at run time.
#include <boost/url/src.hpp>
