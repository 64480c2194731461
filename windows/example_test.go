package windows_test

import (
	"fmt"
	"log"
	"time"

	"github.com/syncline-io/syncline/windows"
)

func Example() {
	set, err := windows.Compile([]windows.Window{{
		Kind:         windows.Deny,
		Schedule:     "0 20 * * *",
		EndSchedule:  "0 7 * * *",
		TimeZone:     "Europe/Berlin",
		Applications: []string{"shop-*"},
		ManualSync:   true,
	}})
	if err != nil {
		log.Fatal(err)
	}

	query := windows.Query{
		Target: windows.Target{Application: "shop-web"},
		At:     time.Date(2026, time.January, 14, 22, 0, 0, 0, time.UTC),
	}
	decision := set.Decide(query)
	fmt.Println(decision.Allowed, "until", decision.NextChange)
	fmt.Println(decision.Reason)

	query.Manual = true
	fmt.Println(set.Decide(query).Allowed)
	// Output:
	// false until 2026-01-15 06:00:00 +0000 UTC
	// syncs are blocked inside window 1 (deny "0 20 * * *" until "0 7 * * *" in Europe/Berlin)
	// true
}
