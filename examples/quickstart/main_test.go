package main

func Example() {
	main()
	// Output:
	// Sync wave -1
	//   Create ConfigMap shop/settings by client-side apply: missing
	// Sync wave 0
	//   Create apps/Deployment shop/web by client-side apply: missing
	// Sync wave 1
	//   Create Service shop/web by client-side apply: missing
	//
	// Succeeded: 3 created
	// shop is Synced and Healthy
}
