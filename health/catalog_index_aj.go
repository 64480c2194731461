package health

import "slices"

// catalogAToJ lists the projects whose first API group sorts from a to j.
func catalogAToJ() []entry {
	return slices.Concat(
		certManager(),
		externalSecrets(),
	)
}
