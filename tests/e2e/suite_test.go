// Package e2e tests the real manager, under the shipped RBAC, on a real control plane. Each file
// covers one behaviour. Package framework explains how a test is written.
package e2e

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func TestMain(m *testing.M) {
	// Low limits let the tests reach them cheaply.
	flags := []string{
		"--max-objects=600", "--max-rendered-size=1Mi", "--render-timeout=5s", "--render-memory=256Mi",
		"--source-poll-interval=2s", "--strict-exempt=break-glass,on-call", "--external-hosts=127.0.0.1",
	}
	if controlplane.Race {
		flags = append(flags, "--render-timeout=30s")
	}
	framework.MainInShards(m, 3, framework.Config{Flags: flags})
}
