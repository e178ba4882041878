package e2e

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
)

func encoded(text string) string {
	return base64.StdEncoding.EncodeToString([]byte(text))
}

func TestStringDataIsFoldedIntoData(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, manifest("Secret", "name: login",
		"data: {password: "+encoded("loses")+"}\nstringData: {password: wins, dropped: x}"))
	secret := ns.object("Secret", "login")
	assert.Equal(t, encoded("wins"), secret.field(".data.password"))

	// This changes the value and leaves the operator's managed fields as they were.
	ns.apply(manifest("Secret", "name: login", "stringData: {password: drifted}"))
	secret.await(".data.password", encoded("wins"))

	ns.publish(revert, manifest("Secret", "name: login", "stringData: {password: wins}"))
	app.ready()
	assert.Empty(t, secret.field(".data.dropped"), "a key that leaves stringData leaves the Secret")
}
