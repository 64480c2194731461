package main

import _ "time/tzdata" // for the zones of windows, in an image without zone files
