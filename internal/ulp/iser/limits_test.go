package iser

import (
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfCommands(t *testing.T) {
	_, dial := serveDisk(t)
	answer := dial("node1").login(toFullFeature, assisted)
	if got := int(answer.get(maxCmdSN)-answer.get(expCmdSN)) + 1; got != limitstest.Most("Commands under way", "128") {
		t.Errorf("the command window is %d", got)
	}
}
