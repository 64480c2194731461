package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestGitOpsPromoter(t *testing.T) {
	checkKindStates(t, "promoter.argoproj.io/v1alpha1", "PromotionStrategy", []kindState{
		{"promoted", "status: {environments: [{branch: qa, active: {dry: {sha: aa}}, proposed: {dry: {sha: aa}}}], conditions: [{type: Ready, status: 'True'}]}", health.Healthy, ""},
		{"promoting", "status: {environments: [{branch: qa, active: {dry: {sha: aa}}, proposed: {dry: {sha: bb}}}], conditions: [{type: Ready, status: 'True'}]}", health.Progressing, "qa: promoting from aa to bb"},
		{"hydrating", "status: {environments: [{branch: qa, active: {dry: {sha: bb}}, proposed: {dry: {sha: bb}}}, {branch: live, active: {dry: {sha: aa}}, proposed: {dry: {sha: aa}}}], conditions: [{type: Ready, status: 'True'}]}", health.Progressing, "same commit"},
		{"no environments", "status: {environments: [], conditions: [{type: Ready, status: 'True'}]}", health.Degraded, ""},
	})
	checkKindStates(t, "promoter.argoproj.io/v1alpha1", "TimedCommitStatus", []kindState{
		{"one fails", "status: {environments: [{branch: qa, phase: pending}, {branch: live, phase: failure}], conditions: [{type: Ready, status: 'True'}]}", health.Degraded, "live"},
	})
	checkKindStates(t, "promoter.argoproj.io/v1alpha1", "PullRequest", []kindState{
		{"unquoted status", "status: {conditions: [{type: Ready, status: False}]}", health.Degraded, ""},
	})
}
