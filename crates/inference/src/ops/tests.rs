//! Every kernel that this processor can run, against candle's plain arithmetic.

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};

use super::cpu::Cpu;
use super::{Activation, KvCache, Linear, STRIP, View};
use crate::tests::assert_close;

fn noise(rows: usize, columns: usize, seed: u64) -> Tensor {
    let mut random = fastrand::Rng::with_seed(seed);
    let values = (0..rows * columns).map(|_| 2.0 * random.f32() - 1.0).collect();
    Tensor::from_vec(values, (rows, columns), &Device::Cpu).unwrap()
}

fn flat(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

fn product(input: &Tensor, weight: &Tensor) -> Vec<f32> {
    flat(&input.matmul(&weight.t().unwrap()).unwrap())
}

#[test]
fn float_products_are_right_at_every_level() {
    let weight = noise(STRIP, 77, 1);
    let panel = flat(&weight.t().unwrap());
    for (cpu, rows) in Cpu::available().flat_map(|cpu| (1..15).map(move |rows| (cpu, rows))) {
        let (input, mut sums) = (noise(rows, 77, 2), vec![[0.0; STRIP]; rows]);
        cpu.multiply(&flat(&input), 77, panel.as_chunks().0, &mut sums);
        assert_close(sums.as_flattened(), &product(&input, &weight), 1e-4);
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn quantised_products_are_right_at_every_level() {
    // Whole numbers up to 127 survive rounding, so that only the weights' scales can differ.
    let mut whole = flat(&(noise(13, 512, 2) * 127.0).unwrap().round().unwrap());
    whole.iter_mut().step_by(32).for_each(|x| *x = 127.0);
    whole[..32].fill(0.0);
    whole[32..64].fill(-127.0);
    let input = Tensor::from_slice(&whole, (13, 512), &Device::Cpu).unwrap();
    for (format, tolerance) in [(GgmlDType::Q4K, 4.0), (GgmlDType::Q8_0, 0.01)] {
        let weight = QTensor::quantize(&noise(STRIP, 512, 1), format).unwrap();
        let expected = product(&input, &weight.dequantize(&Device::Cpu).unwrap());
        for cpu in Cpu::available().skip(1) {
            let stored = weight.data().unwrap();
            let nibbles = super::nibbles::Nibbles::pack(cpu, format, (STRIP, 512), &mut &*stored);
            let nibbles = nibbles.unwrap().unwrap();
            let mut sums = [[0.0; STRIP]; 13];
            nibbles.multiply(&nibbles.round(&whole), 0..13, 0, &mut sums);
            assert_close(sums.as_flattened(), &expected, tolerance);
        }
    }
}

#[test]
fn layers_of_awkward_sizes_are_right() {
    let (input, weight) = (noise(101, 256, 1), noise(45, 256, 2));
    let output = Linear::new(&weight, None).unwrap().forward(&input).unwrap();
    assert_close(&flat(&output), &product(&input, &weight), 1e-4);
    // The last format is left to candle on every processor.
    for format in [GgmlDType::Q4K, GgmlDType::Q8_0, GgmlDType::Q5_0] {
        let weight = QTensor::quantize(&weight, format).unwrap();
        let expected = product(&input, &weight.dequantize(&Device::Cpu).unwrap());
        let layer = Linear::quantised(format, (45, 256), &mut &*weight.data().unwrap());
        let output = layer.unwrap().forward(&input).unwrap();
        assert_close(&flat(&output), &expected, 0.15);
    }
    Linear::new(&weight, None).unwrap().forward(&noise(2, 255, 1)).unwrap_err();
}

#[test]
fn activations_are_right_at_every_level() {
    let input = noise(1, 4000, 1).broadcast_mul(&noise(1, 4000, 2).powf(4.0).unwrap());
    let input = (input.unwrap() * 100.0).unwrap();
    for cpu in Cpu::available() {
        for (ours, exact) in
            [(Activation::Gelu, input.gelu_erf()), (Activation::Silu, input.silu())]
        {
            let mut numbers = flat(&input);
            ours.apply(cpu, &mut numbers);
            assert_close(&numbers, &flat(&exact.unwrap()), 1e-5);
        }
    }
}

#[test]
fn attention_sees_what_its_view_allows() -> candle_core::Result<()> {
    let (len, size) = (210, 40);
    let [queries, keys, values] = [1, 2, 3].map(|seed| noise(len, size, seed));
    let memory = KvCache::holding(1, &keys, &values)?;
    for (view, behind, ahead) in
        [(View::All, len, len), (View::Past, len, 0), (View::Near(37), 37, 37)]
    {
        let hidden = |(query, key): (usize, usize)| key + behind < query || key > query + ahead;
        let mask = (0..len * len).map(|i| if hidden((i / len, i % len)) { -1e9_f32 } else { 0.0 });
        let mask = Tensor::from_iter(mask, &Device::Cpu)?.reshape((len, len))?;
        let scores = ((queries.matmul(&keys.t()?)? / (size as f64).sqrt())? + mask)?;
        let expected = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&values)?;
        assert_close(&flat(&memory.attend(&queries, view)?), &flat(&expected), 1e-5);
    }
    Ok(())
}
