// A small query runs a little of the code on each of hundreds of pages, more than the processor
// keeps the addresses of.
#pragma once

namespace gamay {

// Asks Linux to map this program's code with huge pages. Where it cannot, nothing changes.
void useHugePagesForCode();

}  // namespace gamay
