package main

import (
	"io"
	"log/slog"

	"github.com/spf13/pflag"
)

type logFlags struct{ format, level string }

func addLogFlags(flags *pflag.FlagSet) *logFlags {
	f := new(logFlags)
	flags.StringVar(&f.format, "log-format", "text", "text or json")
	flags.StringVar(&f.level, "log-level", "info", "debug, info, warn or error")
	return f
}

func (f *logFlags) logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return nil, usageErrorf("--log-level %q must be debug, info, warn or error", f.level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch f.format {
	case "text":
		return slog.New(slog.NewTextHandler(to, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return nil, usageErrorf("--log-format %q must be text or json", f.format)
}
