package catalog_test

func promoterTables() tables {
	return tables{
		"promoter.argoproj.io": {
			{"PromotionStrategy", "promoted", "status: {environments: [{branch: qa, active: {dry: {sha: aa}}, proposed: {dry: {sha: aa}}}], conditions: [{type: Ready, status: 'True'}]}", healthy, ""},
			{"PromotionStrategy", "promoting", "status: {environments: [{branch: qa, active: {dry: {sha: aa}}, proposed: {dry: {sha: bb}}}], conditions: [{type: Ready, status: 'True'}]}", progressing, "qa: promoting from aa to bb"},
			{"PromotionStrategy", "hydrating", "status: {environments: [{branch: qa, active: {dry: {sha: bb}}, proposed: {dry: {sha: bb}}}, {branch: live, active: {dry: {sha: aa}}, proposed: {dry: {sha: aa}}}], conditions: [{type: Ready, status: 'True'}]}", progressing, "same commit"},
			{"PromotionStrategy", "no environments", "status: {environments: [], conditions: [{type: Ready, status: 'True'}]}", degraded, ""},
			{"PromotionStrategy", "commits not known", `status: {environments: [{branch: qa}], conditions: [{type: Ready, status: "True"}]}`, progressing, "qa: waiting for"},
			{"TimedCommitStatus", "one fails", "status: {environments: [{branch: qa, phase: pending}, {branch: live, phase: failure}], conditions: [{type: Ready, status: 'True'}]}", degraded, "live"},
			{"TimedCommitStatus", "all pass", `status: {environments: [{branch: qa, phase: success}], conditions: [{type: Ready, status: "True"}]}`, healthy, "Ready is True"},
			{"PullRequest", "unquoted status", "status: {conditions: [{type: Ready, status: False}]}", degraded, ""},
			{"GitCommitStatus", "one pending", `status: {environments: [{branch: qa, phase: pending}], conditions: [{type: Ready, status: "True"}]}`, progressing, "qa is pending"},
			{"ArgoCDCommitStatus", "selects nothing", conditions(`{type: Ready, status: "True"}`), degraded, "status.applicationsSelected is empty"},
			{"ChangeTransferPolicy", "promoting", `status: {active: {dry: {sha: aaaaaaaaaa}}, proposed: {dry: {sha: bbbbbbbbbb}}, conditions: [{type: Ready, status: "True"}]}`, progressing, "from aaaaaaa to bbbbbbb"},
		},
	}
}
