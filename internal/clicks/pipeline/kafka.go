package pipeline

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const (
	// DefaultTopic is used where Kafka.Topic is empty.
	DefaultTopic = "hopring-clicks"
	// A topic that hopring makes can keep this many consumers busy.
	partitions = 12
)

// Kafka says where the events go. Its errors name the flags that set it.
type Kafka struct {
	Brokers []string
	Topic   string
	// CA is a PEM file to trust in place of the system's roots. It turns TLS on.
	TLS bool
	CA  string
	// SASL is plain, scram-sha-256 or scram-sha-512 (the default), and is used if User is set.
	User, Password, SASL string
}

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func (k Kafka) topic() string { return cmp.Or(k.Topic, DefaultTopic) }

// explain adds to an error what was being done to the topic, and where.
func (k Kafka) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s topic %s at --kafka %s: %w", doing, k.topic(), strings.Join(k.Brokers, ","), err)
}

// client does not connect, so it works while Kafka is down.
func (k Kafka) client(options ...kgo.Opt) (*kgo.Client, error) {
	if !topicName.MatchString(k.topic()) {
		return nil, errors.New("--kafka-topic may have only letters, digits, dots, dashes and underscores")
	}
	// The default of 5 s would be the delay before a new topic or a returned broker is noticed.
	options = append(options, kgo.SeedBrokers(k.Brokers...), kgo.ClientID("hopring"), kgo.MetadataMinAge(500*time.Millisecond))
	if k.TLS || k.CA != "" {
		config := new(tls.Config)
		if k.CA != "" {
			pem, err := os.ReadFile(k.CA)
			if err != nil {
				return nil, fmt.Errorf("--kafka-ca: %w", err)
			}
			if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
				return nil, fmt.Errorf("--kafka-ca: %s has no PEM certificate", k.CA)
			}
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	switch salted := (scram.Auth{User: k.User, Pass: k.Password}); {
	case (k.User == "") != (k.Password == ""):
		return nil, errors.New("--kafka-user and --kafka-password go together")
	case k.User == "":
	case k.SASL == "plain":
		options = append(options, kgo.SASL(plain.Auth{User: k.User, Pass: k.Password}.AsMechanism()))
	case k.SASL == "scram-sha-256":
		options = append(options, kgo.SASL(salted.AsSha256Mechanism()))
	case k.SASL == "scram-sha-512", k.SASL == "":
		options = append(options, kgo.SASL(salted.AsSha512Mechanism()))
	default:
		return nil, errors.New("--kafka-sasl must be plain, scram-sha-256 or scram-sha-512")
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("--kafka: %w", err)
	}
	return client, nil
}

// A topicID tells a topic from an earlier one of its name. It is zero if Kafka has not said.
type topicID = [16]byte

// ensureTopic looks before it creates, since an operator may have made the topic and kept that right.
func (k Kafka) ensureTopic(ctx context.Context, client *kgo.Client) (id topicID, _ error) {
	look := kmsg.NewPtrMetadataRequest()
	look.Topics = []kmsg.MetadataRequestTopic{{Topic: new(k.topic())}}
	found, err := look.RequestWith(ctx, client)
	if err != nil {
		return id, k.explain("looking for", err)
	}
	if len(found.Topics) == 1 && found.Topics[0].ErrorCode == 0 {
		return found.Topics[0].TopicID, nil
	}
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: k.topic(), NumPartitions: partitions, ReplicationFactor: -1}}
	made, err := create.RequestWith(ctx, client)
	if err == nil && len(made.Topics) == 1 {
		id, err = made.Topics[0].TopicID, kerr.ErrorForCode(made.Topics[0].ErrorCode)
	}
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return topicID{}, nil
	}
	return id, k.explain("creating", err)
}
