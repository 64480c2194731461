package health_test

// knownMissesAToJ gives, for each corpus file of the other groups whose label is not met, the reason.
func knownMissesAToJ() map[string]string {
	return map[string]string{}
}
