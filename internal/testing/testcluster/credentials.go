package testcluster

import (
	"crypto/rand"
	"errors"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The files are in the cluster's folder, where its processes run.
const (
	certFile       = "server.crt"
	keyFile        = "server.key"
	signingKeyFile = "service-accounts.key"
	tokenFile      = "tokens.csv"
)

// writeCredentials makes the server's keys and an administrator's token and kubeconfig.
func (c *Cluster) writeCredentials() error {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.Config = &rest.Config{
		Host:            "https://127.0.0.1:" + c.apiPort,
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: certPEM},
		QPS:             -1,
	}
	return errors.Join(
		os.WriteFile(c.path(certFile), certPEM, 0o600),
		os.WriteFile(c.path(keyFile), keyPEM, 0o600),
		os.WriteFile(c.path(signingKeyFile), signingKey, 0o600),
		os.WriteFile(c.path(tokenFile), []byte(c.Config.BearerToken+",admin,admin,system:masters\n"), 0o600),
		WriteKubeconfig(c.Kubeconfig, c.Config, "default"),
	)
}
