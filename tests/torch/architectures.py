"""Tiny configurations of well-known models, each built by its own library's code, with a batch to run on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import timm
import torch
import torchvision.models as vision
import transformers

BATCH, LENGTH, VOCABULARY = 3, 21, 97


class Architecture(NamedTuple):
    kind: str  # decoder, encoder, translator, image or audio
    build: Callable
    inputs: Callable  # gives keywords, each with the batch first
    output: Callable = lambda result: result if torch.is_tensor(result) else result[0]


def tokens(length=LENGTH):
    return torch.randint(3, VOCABULARY, (BATCH, length))


def text():
    return {"input_ids": tokens()}


def two_texts():
    return {"input_ids": tokens(), "decoder_input_ids": tokens(9)}


def images(keyword, side=32):
    return lambda: {keyword: torch.randn(BATCH, 3, side, side)}


def sound(samples):
    return list(torch.randn(BATCH, samples).numpy() * np.float32(0.25))


def whisper_inputs():
    extract = transformers.WhisperFeatureExtractor(feature_size=20, chunk_length=1)
    return {**extract(sound(9000), sampling_rate=16000, return_tensors="pt"), "decoder_input_ids": tokens(9)}


def wav2vec2_inputs():
    return dict(transformers.Wav2Vec2FeatureExtractor()(sound(800), sampling_rate=16000, return_tensors="pt"))


def configured(name, *tables, **settings):
    """A model of transformers. Later settings override earlier ones."""

    def build():
        model = getattr(transformers, name)
        return model(
            model.config_class(**{key: value for each in (*tables, settings) for key, value in each.items()})
        )

    return build


WORDS = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
LAYERS = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
BLOCKS = LAYERS | {"intermediate_size": 80}
GROUPED = BLOCKS | {"num_key_value_heads": 2}
PATCHES = {"image_size": 32, "patch_size": 8}
TWO_STACKS = {"d_model": 32} | {
    f"{stack}_{setting}": value
    for stack in ("encoder", "decoder")
    for setting, value in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 48))
}


def decoder(name, *tables, **settings):
    return Architecture("decoder", configured(name, WORDS, *tables, **settings), text)


def encoder(name, **settings):
    return Architecture("encoder", configured(name, WORDS, BLOCKS, **settings), text)


def translator(name, *tables, **settings):
    build = configured(name, WORDS, *tables, decoder_start_token_id=1, **settings)
    return Architecture("translator", build, two_texts)


def of_pixels(name, *tables, **settings):
    return Architecture("image", configured(name, *tables, **settings), images("pixel_values"))


def of_timm(name, side=32, **settings):
    return of_images(lambda: timm.create_model(name, num_classes=10, **settings), side)


def of_images(build, side=32):
    return Architecture("image", build, images("x", side))


def detr():
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1])
    return configured("DetrForObjectDetection", TWO_STACKS, backbone_config=backbone, num_queries=5)()


def efficientnet():
    block = vision.efficientnet.MBConvConfig
    return vision.EfficientNet([block(1, 3, 1, 16, 8, 1), block(4, 5, 2, 8, 16, 2)], 0.2, num_classes=10)


ARCHITECTURES = {
    "gpt2": decoder("GPT2LMHeadModel", LAYERS),
    "llama": decoder("LlamaForCausalLM", GROUPED),
    "mistral": decoder("MistralForCausalLM", GROUPED, sliding_window=8),
    "gemma3": decoder(
        "Gemma3ForCausalLM",
        GROUPED,
        head_dim=16,
        sliding_window=8,
        layer_types=["sliding_attention", "full_attention"],
        final_logit_softcapping=30.0,
    ),
    "mixtral": decoder("MixtralForCausalLM", GROUPED, num_local_experts=4),
    "qwen2_moe": decoder(
        "Qwen2MoeForCausalLM",
        GROUPED,
        num_experts=6,
        num_experts_per_tok=3,
        moe_intermediate_size=16,
        shared_expert_intermediate_size=32,
    ),
    "deepseek_v3": decoder(
        "DeepseekV3ForCausalLM",
        BLOCKS,
        {"num_key_value_heads": 4, "kv_lora_rank": 16, "q_lora_rank": 24},
        {"qk_rope_head_dim": 8, "qk_nope_head_dim": 8, "v_head_dim": 12},
        {"n_routed_experts": 8, "n_group": 2, "topk_group": 1, "num_experts_per_tok": 2},
        moe_intermediate_size=16,
        first_k_dense_replace=1,
    ),
    "phi": decoder("PhiForCausalLM", BLOCKS),
    "falcon": decoder("FalconForCausalLM", LAYERS),
    "bloom": decoder("BloomForCausalLM", LAYERS),
    "mamba": decoder("MambaForCausalLM", hidden_size=24, num_hidden_layers=2, state_size=4),
    "bert": encoder("BertForMaskedLM"),
    "deberta_v2": encoder(
        "DebertaV2Model", relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"]
    ),
    "modernbert": encoder("ModernBertModel", local_attention=8, cls_token_id=1, sep_token_id=2),
    "t5": translator("T5ForConditionalGeneration", d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=3),
    "bart": translator("BartForConditionalGeneration", TWO_STACKS),
    "vit": of_pixels("ViTForImageClassification", BLOCKS, PATCHES),
    "dinov2": of_pixels("Dinov2Model", LAYERS, image_size=56, patch_size=8),  # it resamples its positions
    "swin": of_pixels(
        "SwinForImageClassification",
        image_size=32,
        patch_size=2,
        embed_dim=8,
        depths=[2, 1],
        num_heads=[1, 2],
    ),
    "segformer": of_pixels(
        "SegformerForSemanticSegmentation",
        {"num_encoder_blocks": 2, "depths": [1, 1], "hidden_sizes": [8, 16], "num_attention_heads": [1, 2]},
        {"sr_ratios": [2, 1], "patch_sizes": [7, 3], "strides": [4, 2], "mlp_ratios": [2, 2]},
        decoder_hidden_size=16,
    ),
    "detr": Architecture(
        "image",
        detr,
        images("pixel_values"),
        lambda result: torch.cat([result.logits, result.pred_boxes], -1),
    ),
    "clip": Architecture(
        "image",
        configured(
            "CLIPModel", text_config=WORDS | BLOCKS, vision_config=BLOCKS | PATCHES, projection_dim=16
        ),
        lambda: text() | images("pixel_values")(),
        lambda result: torch.cat([result.text_embeds, result.image_embeds], -1),
    ),
    "timm_convnextv2": of_timm(
        "convnextv2_atto", depths=(1, 1, 1, 1), dims=(8, 16, 24, 32), drop_path_rate=0.1
    ),
    "timm_mobilenetv3": of_timm("tf_mobilenetv3_small_075"),
    "timm_nfnet": of_timm("test_nfnet"),
    "timm_eva": of_timm("eva02_tiny_patch14_224", 28, img_size=28, embed_dim=48, depth=2),
    "timm_poolformer": of_images(lambda: timm.models.MetaFormer(num_classes=10, depths=(1, 1), dims=(8, 16))),
    "vision_resnet": of_images(
        lambda: vision.ResNet(vision.resnet.Bottleneck, [1] * 4, 10, groups=2, width_per_group=4)
    ),
    "vision_efficientnet": of_images(efficientnet),
    "vision_densenet": of_images(lambda: vision.DenseNet(4, (2, 2), 8, 2, num_classes=10)),
    "vision_vit": of_images(lambda: vision.VisionTransformer(32, 8, 2, 4, 48, 80, num_classes=10)),
    "vision_swin_v2": of_images(
        lambda: vision.SwinTransformer(
            [4, 4], 8, [2], [2], [4, 4], num_classes=10, block=vision.swin_transformer.SwinTransformerBlockV2
        )
    ),
    "whisper": Architecture(
        "translator",
        configured(
            "WhisperForConditionalGeneration",
            WORDS,
            TWO_STACKS,
            {"num_mel_bins": 20, "max_source_positions": 50, "max_target_positions": 32},
            decoder_start_token_id=1,
            begin_suppress_tokens=None,
        ),
        whisper_inputs,
    ),
    "wav2vec2": Architecture(
        "audio",
        configured(
            "Wav2Vec2ForCTC",
            WORDS,
            BLOCKS,
            {"conv_dim": [16, 16], "conv_stride": [5, 4], "conv_kernel": [10, 4]},
            {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2},
            mask_time_prob=0.0,  # NumPy would draw the masks
        ),
        wav2vec2_inputs,
    ),
    "encodec": Architecture(
        "audio",
        configured(
            "EncodecModel",
            {"hidden_size": 8, "num_filters": 4, "upsampling_ratios": [4, 2], "codebook_size": 16},
            {"sampling_rate": 800, "target_bandwidths": [1.0], "num_lstm_layers": 1},
        ),
        lambda: {"input_values": torch.randn(BATCH, 1, 101)},
        lambda result: result.audio_values,
    ),
}
