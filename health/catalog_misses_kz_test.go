package health_test

// knownMissesKToZ gives, for each corpus file of the groups from k to z whose label is not met, the reason.
func knownMissesKToZ() map[string]string {
	return map[string]string{}
}
