package manager

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
)

func TestStoppingServerAnswersAndEndsTheConnection(t *testing.T) {
	stopping := make(chan struct{})
	webhooks := drainingServer{ctrlwebhook.NewServer(ctrlwebhook.Options{}), stopping}
	webhooks.Register("/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
	server := httptest.NewServer(webhooks.WebhookMux())
	defer server.Close()
	callEndsConnection := func() bool {
		response, err := server.Client().Post(server.URL, "application/json", nil)
		require.NoError(t, err)
		defer response.Body.Close()
		assert.Equal(t, http.StatusAccepted, response.StatusCode)
		return response.Close
	}

	assert.False(t, callEndsConnection())
	close(stopping)
	assert.True(t, callEndsConnection())
}

func TestManagerOutlastsTheSignalByTheDrainTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signalled, signal := context.WithCancel(t.Context())
		running, cancel := outlast(signalled, drainTime)
		defer cancel()
		time.Sleep(time.Hour)
		require.NoError(t, running.Err())

		signal()
		start := time.Now()
		<-running.Done()
		assert.Equal(t, drainTime, time.Since(start))
	})
}
