package testsafebrowsing

import (
	"encoding/json"
	"math/big"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	_ "google.golang.org/protobuf/types/known/durationpb" // the schema imports it
)

type object = map[string]any

// Rice codes ascending numbers, as the JSON of a RiceDeltaEncoded32Bit.
func Rice(numbers []uint32, parameter int) map[string]any {
	// The stream is one little-endian number.
	stream, length := new(big.Int), 0
	for i := 1; i < len(numbers); i++ {
		delta := numbers[i] - numbers[i-1]
		for range delta >> parameter {
			stream.SetBit(stream, length, 1)
			length++
		}
		for bit := range parameter {
			stream.SetBit(stream, length+1+bit, uint(delta>>bit&1))
		}
		length += 1 + parameter
	}
	data := stream.FillBytes(make([]byte, (length+7)/8))
	slices.Reverse(data)
	if len(numbers) == 1 {
		return object{"firstValue": numbers[0]}
	}
	return object{"firstValue": numbers[0], "riceParameter": parameter, "entriesCount": len(numbers) - 1, "encodedData": data}
}

func riceForMean(numbers []uint32) object {
	mean := (numbers[len(numbers)-1] - numbers[0]) / uint32(len(numbers))
	return Rice(numbers, min(max(bits.Len32(mean)-1, 3), 30))
}

// The names and numbers are those of google/security/safebrowsing/v5/safebrowsing.proto.
var (
	messages = map[string]map[int32]string{
		"BatchGetHashListsResponse": {1: "repeated HashList hash_lists"},
		"HashList": {
			1: "string name", 2: "bytes version", 3: "bool partial_update", 4: "RiceDeltaEncoded32Bit additions_four_bytes",
			5: "RiceDeltaEncoded32Bit compressed_removals", 6: "google.protobuf.Duration minimum_wait_duration", 7: "bytes sha256_checksum",
		},
		"RiceDeltaEncoded32Bit": {1: "uint32 first_value", 2: "int32 rice_parameter", 3: "int32 entries_count", 4: "bytes encoded_data"},
		"SearchHashesResponse":  {1: "repeated FullHash full_hashes", 2: "google.protobuf.Duration cache_duration"},
		"FullHash":              {1: "bytes full_hash", 2: "repeated FullHashDetail full_hash_details"},
		"FullHashDetail":        {1: "ThreatType threat_type", 2: "repeated ThreatAttribute attributes"},
	}
	enums = map[string][]string{
		"ThreatType":      {"THREAT_TYPE_UNSPECIFIED", "MALWARE", "SOCIAL_ENGINEERING", "UNWANTED_SOFTWARE", "POTENTIALLY_HARMFUL_APPLICATION"},
		"ThreatAttribute": {"THREAT_ATTRIBUTE_UNSPECIFIED", "CANARY", "FRAME_ONLY"},
	}
)

var schema = sync.OnceValues(func() (protoreflect.FileDescriptor, error) {
	file := &descriptorpb.FileDescriptorProto{Name: new("safebrowsing.proto"), Syntax: new("proto3"), Dependency: []string{"google/protobuf/duration.proto"}}
	for name, values := range enums {
		enum := &descriptorpb.EnumDescriptorProto{Name: &name}
		for number, value := range values {
			enum.Value = append(enum.Value, &descriptorpb.EnumValueDescriptorProto{Name: &value, Number: new(int32(number))})
		}
		file.EnumType = append(file.EnumType, enum)
	}
	for name, fields := range messages {
		message := &descriptorpb.DescriptorProto{Name: &name}
		for number, text := range fields {
			text, repeated := strings.CutPrefix(text, "repeated ")
			kind, name, _ := strings.Cut(text, " ")
			field := &descriptorpb.FieldDescriptorProto{Name: &name, Number: &number, TypeName: new("." + kind)}
			if scalar, ok := descriptorpb.FieldDescriptorProto_Type_value["TYPE_"+strings.ToUpper(kind)]; ok {
				field.Type, field.TypeName = new(descriptorpb.FieldDescriptorProto_Type(scalar)), nil
			}
			if repeated {
				field.Label = new(descriptorpb.FieldDescriptorProto_LABEL_REPEATED)
			}
			message.Field = append(message.Field, field)
		}
		file.MessageType = append(file.MessageType, message)
	}
	return protodesc.NewFile(file, protoregistry.GlobalFiles)
})

// encode has Google's own library write a message, which is given in its JSON form.
func encode(name protoreflect.Name, value object, asJSON bool) ([]byte, error) {
	file, err := schema()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(file.Messages().ByName(name))
	if err := protojson.Unmarshal(text, message); err != nil {
		return nil, err
	}
	if asJSON {
		return protojson.Marshal(message)
	}
	return proto.Marshal(message)
}
