"""The log formats. Each has a reader, and the first in this list that finds readings is believed."""

from __future__ import annotations

from ngcflow.bench.formats import (
    aiperf,
    bench_serve,
    builtin,
    dllogger,
    hf_trainer,
    horovod,
    hpcg,
    hpl,
    megatron,
    mllog,
    nccl_tests,
    nemo,
    ngc_cnn,
    offline,
    perf_analyzer,
    servers,
    tensorrt,
    tf_cnn_benchmarks,
    timm,
    torchtitan,
    tqdm,
    trainers,
    trtllm,
)
from ngcflow.bench.formats.reader import FormatReader

READERS: dict[str, type[FormatReader]] = {
    reader.name: reader
    for reader in (
        builtin.BuiltinReader,
        trainers.NemoRlReader,
        megatron.MegatronReader,
        nemo.NemoReader,
        megatron.MegatronBridgeReader,
        torchtitan.TorchtitanReader,
        trainers.AutomodelReader,
        trainers.BionemoReader,
        trainers.MaxtextReader,
        mllog.MllogReader,
        dllogger.DlloggerJsonReader,
        dllogger.DlloggerStdoutReader,
        timm.TimmReader,
        tf_cnn_benchmarks.TfCnnBenchmarksReader,
        horovod.HorovodReader,
        ngc_cnn.Tf2CnnReader,
        ngc_cnn.Tf1CnnReader,
        hf_trainer.HfTrainerReader,
        hpl.HplReader,
        hpcg.HpcgReader,
        # A benchmark's summary comes before the lines of the server that it loads.
        aiperf.AiperfReader,
        bench_serve.SglangBenchReader,
        bench_serve.VllmBenchServeReader,
        trtllm.TrtllmBenchReader,
        trtllm.TrtllmBenchmarkReader,
        perf_analyzer.PerfAnalyzerReader,
        offline.VllmBenchThroughputReader,
        offline.VllmBenchLatencyReader,
        offline.SglangOneBatchReader,
        offline.VllmOfflineReader,
        servers.VllmServerReader,
        servers.SglangServerReader,
        tensorrt.DiffusionDemoReader,
        tensorrt.TrtexecReader,
        tensorrt.PolygraphyReader,
        # This comes late, because job scripts run it as a check before they train.
        nccl_tests.NcclTestsReader,
        tqdm.TqdmReader,
    )
}
