package health

func assessClaim(obj field) Result {
	switch phase := obj.get("status", "phase").text(); phase {
	case "Bound":
		return resultf(Healthy, "the claim is bound")
	case "", "Pending":
		return resultf(Progressing, "the claim is not bound to a volume yet")
	case "Lost":
		return failedf("the claim has lost its volume").because(obj.get("spec", "volumeName").text())
	default:
		return resultf(Unknown, "the claim is in phase %q", phase)
	}
}
