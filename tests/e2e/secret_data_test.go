package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestStringDataIsFoldedIntoData(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.Manifest("Secret", "name: login",
		"data: {password: "+framework.Base64("loses")+"}\nstringData: {password: wins, dropped: x}"))
	secret := ns.Object("Secret", "login")
	assert.Equal(t, framework.Base64("wins"), secret.Field(".data.password"))

	// This changes the value and leaves the operator's managed fields as they were.
	ns.Apply(framework.Manifest("Secret", "name: login", "stringData: {password: drifted}"))
	secret.Await(".data.password", framework.Base64("wins"))

	ns.Publish(framework.Revert, framework.Manifest("Secret", "name: login", "stringData: {password: wins}"))
	app.Ready()
	assert.Empty(t, secret.Field(".data.dropped"), "a key that leaves stringData leaves the Secret")
}
