package health

func karpenter() []entry {
	return []entry{
		kinds("karpenter.sh", "NodePool").by(decidedBy("Ready")),
		kinds("karpenter.sh", "NodeClaim").by(ByConditions{Progressing: isTrue("Disrupting", "InstanceTerminating")}.judge, decidedBy("Ready")),
		kinds("karpenter.k8s.aws", "EC2NodeClass").by(decidedBy("Ready")),
	}
}
