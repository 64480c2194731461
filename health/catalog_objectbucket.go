package health

func objectBucket() []entry {
	return []entry{kinds("objectbucket.io", "ObjectBucketClaim").by(ByPhase{Healthy: []string{"Bound"}, Degraded: []string{"Failed"}}.judge)}
}
