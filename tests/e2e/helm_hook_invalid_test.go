package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAnInvalidHookFailsOnlyTheRunThatUsesIt(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "",
		framework.Manifest("Secret", hookMetadata("login", "pre-install", 0, ""), "stringData: {a: text}")+
			framework.Manifest("Secret", hookMetadata("login", "pre-upgrade", 0, ""), "stringData: {a: 1}"))
	upgradeTo(ns, "first")
	login := ns.Object("Secret", "login")
	installed := login.UID()

	ns.Instantiate("app", framework.Greet("second")).Reaches("Applied=False/HookFailed", "pre-upgrade hook", `stringData key "a" is not a string`)
	ns.ConfigMap("web").AssertField(".data.key", "first")
	assert.Equal(t, installed, login.UID())
}
